"""Two small networks, as plain functions of the batch size. They run on a GPU if there is one."""

import torch
from torch import nn

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"

layer = nn.TransformerEncoderLayer(d_model=256, nhead=4, dim_feedforward=1024, batch_first=True)
encoder = nn.TransformerEncoder(layer, num_layers=4).to(DEVICE).eval()


@torch.no_grad()
def encode(batch, length=128):
    """A transformer's forward pass."""
    return encoder(torch.randn(batch, length, 256, device=DEVICE))


def block(inputs, outputs):
    return nn.Sequential(nn.Conv2d(inputs, outputs, 3, padding=1), nn.BatchNorm2d(outputs), nn.ReLU(), nn.MaxPool2d(2))


classifier = nn.Sequential(block(3, 64), block(64, 128), block(128, 256), nn.Flatten(), nn.Linear(4096, 10)).to(DEVICE)
optimizer = torch.optim.Adam(classifier.parameters())


def train(batch):
    """A whole training step of a convolutional network."""
    images, labels = torch.randn(batch, 3, 32, 32, device=DEVICE), torch.randint(10, (batch,), device=DEVICE)
    optimizer.zero_grad()
    nn.functional.cross_entropy(classifier(images), labels).backward()
    optimizer.step()
