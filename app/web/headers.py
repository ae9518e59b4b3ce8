"""What every reply tells browsers: run only our own files, in no frame, and keep no copy."""

from flask import Response

_POLICY = {
    "default-src": "'none'",
    "script-src": "'self'",
    # The hash is that of an empty style element, which Plotly adds and fills through the DOM.
    "style-src": "'self' 'sha256-47DEQpj8HBSa+/TImW+5JCeuQeRkm5NMpJWZG3hSuFU='",
    # Plotly draws a chart into an image of its own in order to save it.
    "img-src": "'self' data: blob:",
    "connect-src": "'self'",
    "form-action": "'self'",
    "base-uri": "'none'",
    "frame-ancestors": "'none'",
}


def _written(policy: dict[str, str]) -> str:
    return "; ".join(f"{name} {value}" for name, value in policy.items())


_HEADERS = {
    "Content-Security-Policy": _written(_POLICY),
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
    "Referrer-Policy": "same-origin",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Permissions-Policy": "camera=(), microphone=(), geolocation=()",
    "Cache-Control": "no-store",
}


def secure(response: Response) -> Response:
    present = {name.lower() for name in response.headers.keys()}  # noqa: SIM118 - it is no dict
    response.headers.extend([item for item in _HEADERS.items() if item[0].lower() not in present])
    return response


def allow_webgl(response: Response) -> Response:
    """Plotly's WebGL traces compile functions as they run. Other scripts stay barred."""
    policy = _POLICY | {"script-src": "'self' 'unsafe-eval'"}
    response.headers["Content-Security-Policy"] = _written(policy)
    return response
