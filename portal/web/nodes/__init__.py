"""The dashboard's pages for nodes and leases."""

from portal.web.topics import Additions

ADDITIONS = Additions()
