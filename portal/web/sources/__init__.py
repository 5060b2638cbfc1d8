"""The dashboard's pages for GitLab, rosters and the organisation file."""

from portal.web.topics import Additions

ADDITIONS = Additions()
