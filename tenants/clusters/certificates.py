"""Admission's TLS certificate and the private authority that signs it, both made on first use.

An authority's folder holds `ca.crt`, every certificate that clusters should trust, and `ca.key`, which signs. While the
authority is being replaced `ca.crt` has two, and until the new one signs, its key waits in `next.key`.
"""

import ipaddress
from datetime import UTC, datetime, timedelta
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from tenants.org.secret_files import kept, write_private

LIFE = timedelta(days=3650)
SERVED_LIFE = timedelta(days=365)
BACKDATED = timedelta(days=1)  # for clocks that run behind ours
TRUSTED, SIGNER, NEXT_SIGNER = "ca.crt", "ca.key", "next.key"


def new_key(form: serialization.PrivateFormat = serialization.PrivateFormat.PKCS8) -> str:
    encoding = serialization.Encoding.PEM
    return ec.generate_private_key(ec.SECP256R1()).private_bytes(encoding, form, serialization.NoEncryption()).decode()


def _load(pem: str) -> ec.EllipticCurvePrivateKey:
    key = serialization.load_pem_private_key(pem.encode(), None)
    assert isinstance(key, ec.EllipticCurvePrivateKey)
    return key


def issue(signer_pem: str, key_pem: str, host: str | None = None, life: timedelta = LIFE) -> str:
    """A certificate for a host or, with none, for an authority."""
    signer, key, now = _load(signer_pem), _load(key_pem), datetime.now(UTC)
    issuer = x509.Name.from_rfc4514_string("CN=Tenure authority")
    draft = (
        x509.CertificateBuilder(
            issuer_name=issuer,
            subject_name=x509.Name.from_rfc4514_string("CN=Tenure") if host else issuer,
            public_key=key.public_key(),
            serial_number=x509.random_serial_number(),
            not_valid_before=now - BACKDATED,
            not_valid_after=now + life,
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
    return as_pem(draft.sign(signer, hashes.SHA256()))


def _name(host: str) -> x509.GeneralName:
    try:
        return x509.IPAddress(ipaddress.ip_address(host))
    except ValueError:
        return x509.DNSName(host)


def as_pem(certificate: x509.Certificate) -> str:
    return certificate.public_bytes(serialization.Encoding.PEM).decode()


def parsed(pem: str) -> list[x509.Certificate]:
    return x509.load_pem_x509_certificates(pem.encode())


def key_id(key_pem: str) -> str:
    return x509.SubjectKeyIdentifier.from_public_key(_load(key_pem).public_key()).digest.hex()


def signer_id(certificate: x509.Certificate) -> str:
    """The `key_id` of the key that signed it."""
    return (
        certificate.extensions.get_extension_for_class(x509.AuthorityKeyIdentifier).value.key_identifier or b""
    ).hex()


def authority(directory: Path) -> str:
    """The certificates that clients are told to trust, as PEM."""
    return kept(directory / TRUSTED, lambda: issue(key := kept(directory / SIGNER, new_key), key))


def _signer(directory: Path) -> str:
    authority(directory)
    return (directory / SIGNER).read_text()


def server_files(directory: Path, host: str) -> tuple[Path, Path]:
    """A certificate and key for `host` that last as long as the authority, for the local control plane."""
    certificate, key = directory / f"{host}.crt", directory / f"{host}.key"
    kept(certificate, lambda: issue(_signer(directory), kept(key, new_key), host))
    return certificate, key


def keep_served(directory: Path, host: str, file: Path) -> Path:
    """See that `file` holds a key and a certificate for `host`, from the present signer and with months to run.

    The two share a file so that they are replaced together. The authority's folder is only read, once it exists.
    """
    signer = _signer(directory)
    if file.exists():
        [held] = parsed(file.read_text())
        names = held.extensions.get_extension_for_class(x509.SubjectAlternativeName).value
        is_young = held.not_valid_after_utc - datetime.now(UTC) > SERVED_LIFE / 3
        if is_young and _name(host) in names and signer_id(held) == key_id(signer):
            return file
    key = new_key()
    return write_private(file, issue(signer, key, host, SERVED_LIFE) + key)
