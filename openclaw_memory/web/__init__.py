"""The ways in over HTTP: the aiohttp middleware, the service, the proxy and the console."""
