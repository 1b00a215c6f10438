"""A body that would need gigabytes to parse is rejected before parsing."""


def test_body_with_too_many_json_values_gets_400(call_api):
    response = call_api("POST", "/posts", b'{"posts": [{"text": "a", "extra": [' + b"[]," * 2**20 + b"1]}]}")
    assert response.status_code == 400 and "1,000,000 JSON values" in response.json["message"]
