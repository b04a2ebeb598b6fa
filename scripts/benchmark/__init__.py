"""Levee beside nginx, Varnish and HAProxy: CPU time a request, and how a fleet behaves."""
