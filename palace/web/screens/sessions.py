"""The list of sessions, and the recap of a day."""

from datetime import date, timedelta
from itertools import groupby

from starlette.responses import Response

from palace.core import dates, limits
from palace.core.errors import UsageError
from palace.core.results import SessionRecap
from palace.web.templating import local_day
from palace.web.visit import Visit

SESSIONS = 50


def sessions(visit: Visit) -> Response:
    limit, found = visit.number("n", SESSIONS), []
    with visit.explaining():
        found = visit.palace.sessions(
            limit=limit,
            project=visit["project"],
            agent=visit["agent"],
            machine=visit["machine"],
            member=visit["member"],
            since=visit["since"],
            until=visit["until"],
        )
    days = [(day, list(own)) for day, own in groupby(found, lambda session: local_day(session.time))]
    return visit.page("sessions.html", days=days, count=len(found), longer=visit.longer(len(found), limit))


def recap(visit: Visit) -> Response:
    """By default, of the last day on which anything was said."""
    day, earlier = date.today(), None
    projects: dict[str, list[SessionRecap]] = {}
    with visit.explaining():
        asked = dates.day(visit["day"]) if visit["day"] else _last_active(visit, day) or day
        if asked.year not in limits.YEARS:
            raise UsageError(f"No session can be from the year {asked.year}. Choose another day.")
        day, earlier = asked, _last_active(visit, asked - timedelta(1))
        for session in visit.palace.recap(since=day, until=day, project=visit["project"], limit=limits.HITS):
            projects.setdefault(session.project, []).insert(0, session)
    later = day + timedelta(1) if day < date.today() else None
    return visit.page("recap.html", day=day, projects=projects, earlier=earlier, later=later)


def _last_active(visit: Visit, until: date) -> date | None:
    latest = visit.palace.sessions(limit=1, until=until, project=visit["project"])
    return min(until, local_day(latest[0].time)) if latest else None
