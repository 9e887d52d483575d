"""Certificates for servers that a test starts."""

import subprocess


def make_certificate(stem):
    """Signed by itself, for 127.0.0.1."""
    certificate, key = stem.with_suffix(".crt"), stem.with_suffix(".key")
    request = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 -subj /CN=broker"
    options = ["-addext", "subjectAltName=IP:127.0.0.1", "-out", certificate, "-keyout", key]
    subprocess.run([*request.split(), *options], check=True, capture_output=True)
    return certificate, key
