"""Admission's TLS certificate and the private authority that signs it, both made on first use."""

import ipaddress
from datetime import UTC, datetime, timedelta
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from tenants.org.secret_files import kept

LIFE = timedelta(days=3650)


def new_key(form: serialization.PrivateFormat = serialization.PrivateFormat.PKCS8) -> str:
    encoding = serialization.Encoding.PEM
    return ec.generate_private_key(ec.SECP256R1()).private_bytes(encoding, form, serialization.NoEncryption()).decode()


def _key(path: Path) -> ec.EllipticCurvePrivateKey:
    key = serialization.load_pem_private_key(kept(path, new_key).encode(), None)
    assert isinstance(key, ec.EllipticCurvePrivateKey)
    return key


def _issue(directory: Path, key: ec.EllipticCurvePrivateKey, host: str | None) -> str:
    signer, now = _key(directory / "ca.key"), datetime.now(UTC)
    issuer = x509.Name.from_rfc4514_string("CN=Tenure authority")
    draft = (
        x509.CertificateBuilder(
            issuer_name=issuer,
            subject_name=x509.Name.from_rfc4514_string("CN=Tenure") if host else issuer,
            public_key=key.public_key(),
            serial_number=x509.random_serial_number(),
            not_valid_before=now - timedelta(days=1),
            not_valid_after=now + LIFE,
        )
        .add_extension(x509.BasicConstraints(ca=host is None, path_length=None), critical=True)
        .add_extension(x509.SubjectKeyIdentifier.from_public_key(key.public_key()), critical=False)
        .add_extension(x509.AuthorityKeyIdentifier.from_issuer_public_key(signer.public_key()), critical=False)
    )
    if host:
        draft = draft.add_extension(x509.SubjectAlternativeName([_name(host)]), critical=False)
    else:  # signs certificates and revocation lists, and nothing else
        usage = x509.KeyUsage(False, False, False, False, False, True, True, False, False)
        draft = draft.add_extension(usage, critical=True)
    return draft.sign(signer, hashes.SHA256()).public_bytes(serialization.Encoding.PEM).decode()


def _name(host: str) -> x509.GeneralName:
    try:
        return x509.IPAddress(ipaddress.ip_address(host))
    except ValueError:
        return x509.DNSName(host)


def authority(directory: Path) -> str:
    """The certificate that clients are told to trust, as PEM."""
    return kept(directory / "ca.crt", lambda: _issue(directory, _key(directory / "ca.key"), None))


def server_files(directory: Path, host: str) -> tuple[Path, Path]:
    """The certificate and key to serve `host` with."""
    certificate, key = directory / f"{host}.crt", directory / f"{host}.key"
    authority(directory)
    kept(certificate, lambda: _issue(directory, _key(key), host))
    return certificate, key
