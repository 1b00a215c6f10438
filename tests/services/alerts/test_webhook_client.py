"""Request signing, and the validation of URLs and addresses. No test here opens a connection."""

import pytest

from kelma.errors import KelmaError
from kelma.services.alerts import webhook_client
from kelma.services.alerts.webhook_client import build_signature_headers, validate_address, validate_url


def is_allowed(validator, *arguments):
    try:
        validator(*arguments)
    except KelmaError:
        return False
    return True


def test_signature_matches_reference_library():
    headers = build_signature_headers("whsec_" + "a2VsbWEg" * 4, "an-id", 1700000000, '{"term":"كلمة"}'.encode())
    assert headers == {
        "webhook-id": "an-id",
        "webhook-timestamp": "1700000000",
        "webhook-signature": "v1,8zzstj69tN+poikkubLc70ppj+VHDTWmoOySWXbb4qI=",
    }


@pytest.mark.parametrize("addresses, public_schemes, private_schemes", [
    ("8.8.8.8 2606:4700::1", ["https"], ["https"]),
    ("127.0.0.1 10.1.2.3 172.20.0.2 192.168.1.9 100.64.0.1 ::1 fd12::1 ::ffff:127.0.0.1", [], ["http", "https"]),
    ("169.254.1.1 fe80::1 0.0.0.0 :: 224.0.0.1 255.255.255.255 ::ffff:169.254.1.1 64:ff9b::a00:1", [], []),
    (" ".join(map(str, webhook_client.METADATA_ADDRESSES)), [], []),
])  # fmt: skip
def test_address_validation(addresses, public_schemes, private_schemes):
    for address in addresses.split():
        for allow_private, expected_schemes in ((False, public_schemes), (True, private_schemes)):
            schemes = [
                scheme for scheme in ("http", "https") if is_allowed(validate_address, address, scheme, allow_private)
            ]
            assert schemes == expected_schemes, address


@pytest.mark.parametrize(
    "url",
    [
        "",
        "ftp://a.invalid",
        "https://",
        "https://a:b@a.invalid",
        "https://a.invalid:x",
        "https://[",
        "https://a..b",
        "https://a.invalid/\r\nX: 1",
        "https://a.invalid/كلمة",
        pytest.param("https://a.invalid/" + "a" * 2000, id="too-long"),
    ],
)
def test_malformed_url_is_rejected(url):
    assert not is_allowed(validate_url, url, True)


@pytest.mark.parametrize("url", ["http://desk.invalid/", "https://localhost/", "https://[::1]:8/"])
def test_local_url_requires_private_flag(url):
    assert not is_allowed(validate_url, url, False)
    assert is_allowed(validate_url, url, True)
