"""Further releases of public packages that were quadratic by accident, for `growth.py`. No constant was chosen on them.

`setup` defines setup(n), and `call` is an expression in x = setup(n). `guilty` is the function that the fix changed.
"""

CASES = {
    "django-urlize": {
        "slow": "Django==4.2.13",
        "fixed": "Django==4.2.14",
        "guilty": "Urlizer.trim_punctuation",
        "setup": "from django.utils.html import urlize\ndef setup(n): return '(' * n + ':' + ')' * n",
        "call": "urlize(x)",
    },
    "dulwich-packets": {
        "slow": "dulwich==0.22.1",
        "fixed": "dulwich",
        "guilty": "PktLineParser.parse",
        "setup": "from dulwich.protocol import PktLineParser, pkt_line\n"
        "def setup(n): return pkt_line(b'have 1\\n') * n",
        "call": "PktLineParser(len).parse(x)",
    },
    "pyasn1-sequence": {
        "slow": "pyasn1==0.4.8",
        "fixed": "pyasn1==0.6.1",
        "guilty": "_decodeComponents",
        "setup": "from pyasn1.codec.ber.decoder import decode\n"
        "def setup(n): return b'\\x30\\x84' + (102 * n).to_bytes(4) + (b'\\x04\\x64' + bytes(100)) * n",
        "call": "decode(x)",
    },
    "tornado-headers": {
        "slow": "tornado==6.5.2",
        "fixed": "tornado==6.5.3",
        "guilty": "HTTPHeaders.add",
        "setup": "from tornado.httputil import HTTPHeaders\ndef setup(n): return 'Accept: text/html\\r\\n' * n",
        "call": "HTTPHeaders.parse(x)",
    },
    "tornado-parameters": {
        "slow": "tornado==6.5.2",
        "fixed": "tornado==6.5.3",
        "guilty": "_parseparam",
        "setup": "from tornado.httputil import _parse_header\n"
        "def setup(n): return 'form-data; name=\"' + ';' * n + '\"'",
        "call": "_parse_header(x)",
    },
}
