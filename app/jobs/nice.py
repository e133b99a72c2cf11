"""The first import of a server that children fork from, so that its others delay no start."""

from app.jobs.children import be_nice

be_nice()
