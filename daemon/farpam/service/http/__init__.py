"""The HTTP interface and the dashboard. One thread runs the event loop, and nothing slow runs on it.

A request passes through these, in order:

    server.py        the thread, and the sockets: a Unix socket always, and TCP if `listen` is given
    listener.py      accepts connections on one socket, up to a limit
    connection.py    one connection; the only file that imports uvicorn
    app.py           the ASGI application, which puts these three layers around the routes:
      draining.py    lets a client finish sending a body that was refused
      accounting.py  counts responses, and reports posts to refusals.py
      security.py    checks the token, and sets the headers that restrict a browser
    request.py       a route's declaration, and the query string as its options
    routes/          the handlers; static/ is the dashboard

The routes use:

    backend.py       what they share: the daemon, pools, caches and counters
    bodies.py        receives a request's body, within limits
    replies.py       answers and errors as responses
    pools.py         threads behind a bounded queue, and a cache of answers
    answering.py     answers a question, in a thread or in a worker
    daemon_inputs.py where a question gets its data, and what is kept between questions
    query_worker.py  the worker for heavy queries
    openapi.py       describes the routes
    refusals.py      the posts that were refused, for the status
    limits.py        what one client can make the daemon spend
    access.py        tokens and the TLS certificate; light, so that commands can import it
"""
