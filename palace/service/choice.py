"""Which service a machine uses: its own palace, that and a team server, or a server alone."""

from palace.service import link
from palace.service.interface import Service
from palace.service.local import LocalService
from palace.workspace.workspace import Workspace


def service_for(space: Workspace, *, named: bool) -> Service:
    """A palace that a program has `named` is used even where the machine is a thin client."""
    if not named and (server := link.thin(space.config)):
        from palace.service.thin import ThinService

        return ThinService(server, space.warn)
    if server := link.joined(space.home):
        from palace.service.joined import JoinedService

        return JoinedService(space, server)
    return LocalService(space)
