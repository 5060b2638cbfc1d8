"""The dashboard's pages for namespace profiles and adoption."""

from portal.web.topics import Additions

ADDITIONS = Additions()
