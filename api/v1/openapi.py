"""The parts of the OpenAPI document that all operations share."""

from typing import Any

from apiflask import APIFlask

from kelma.services.posts.validation import MAX_FIELD_LENGTHS

ERROR_SCHEMA = {"type": "object", "properties": {"message": {"type": "string"}}, "required": ["message"]}
ERROR_DESCRIPTIONS = {
    "400": "The body is not JSON, or the URL holds a NUL or is not UTF-8",
    "401": "The token is missing, wrong or revoked",
    "403": "The token's role does not allow this",
    "404": "What the call names does not exist",
    "413": "The body is too large",
    "503": "The database or the workers are away. See Retry-After",
}
NULL_SCHEMA = {"type": "null"}
# Cross-field constraints: a correction requires the verdict `misspelled`, and a vote targets a sense or a use, not
# both.
VOTE_CONSTRAINTS = [
    {
        "anyOf": [
            {"properties": {"verdict": {"const": "misspelled"}}},
            {"properties": {"correction": {"pattern": r"^\s*$"}}},
        ]
    },
    {
        "anyOf": [
            {"properties": {"sense_id": NULL_SCHEMA}},
            {"properties": {"post_id": NULL_SCHEMA, "position": NULL_SCHEMA}},
        ]
    },
]
POST_KEY_CONSTRAINTS = {
    "source": {"minLength": 1, "maxLength": MAX_FIELD_LENGTHS["source"], "pattern": r"^[^/\x00-\x1f\x7f]+$"},
    "id": {"minLength": 1, "maxLength": MAX_FIELD_LENGTHS["id"], "pattern": r"^[^\x00-\x1f\x7f]+$"},
}


def init_app(app: APIFlask) -> None:
    """Configure the OpenAPI document of `app`."""
    app.config.update(
        DESCRIPTION="Posts in; labelled words, ranked terms and reviewers' decisions out.",
        HTTP_ERROR_SCHEMA=ERROR_SCHEMA,
        VALIDATION_ERROR_SCHEMA=ERROR_SCHEMA,
        AUTO_OPERATION_ID=True,
    )
    app.spec_processor(_postprocess_spec)


def _postprocess_spec(spec: Any) -> dict[str, Any]:
    """Add the shared error responses and the constraints that fields cannot express to `spec`."""
    content = {"application/json": {"schema": ERROR_SCHEMA}}
    for operation in (operation for path in spec["paths"].values() for operation in path.values()):
        if "security" in operation:
            operation["responses"] |= {
                code: {"description": description, "content": content}
                for code, description in ERROR_DESCRIPTIONS.items()
            }
        if "requestBody" in operation:
            operation["requestBody"]["required"] = True
    for name in ("Decision", "TermBallot"):
        spec["components"]["schemas"][name]["allOf"] = VOTE_CONSTRAINTS
    for operation in spec["paths"]["/api/v1/posts/{source}/{id}"].values():
        for parameter in operation["parameters"]:
            parameter["schema"] = parameter["schema"] | POST_KEY_CONSTRAINTS[parameter["name"]]
    return spec
