"""What the palace holds, and on its own machine the checks and "update now"."""

from starlette.responses import Response

from palace.web.visit import Visit

_WORST_FIRST = ("problem", "advice", "ok")


def health(visit: Visit) -> Response:
    """It opens even when the catalog does not, since the checks then say what to do."""
    status = None
    with visit.explaining():
        status = visit.palace.status()
    return visit.page("health.html", status=status)


def checks(visit: Visit) -> Response:
    """They read the whole catalog, so the screen does not wait for them."""
    assert visit.site.host
    findings = sorted(visit.site.host.findings(), key=lambda finding: _WORST_FIRST.index(finding.status))
    return visit.page("checks.html", findings=findings)


def update(visit: Visit) -> Response:
    assert visit.site.host
    visit.site.host.start_update()
    return visit.redirect("/health")


def update_progress(visit: Visit) -> Response:
    return visit.page("progress.html")
