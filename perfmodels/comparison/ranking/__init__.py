"""Architectures, implementations or kernels side by side: which is fastest where?"""
