"""The dashboard's pages for grants, rates and statements."""

from portal.web.topics import Additions

ADDITIONS = Additions()
