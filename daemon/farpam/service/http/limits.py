"""What one client can make the daemon spend. docs/security.md and docs/http.md state these."""

KB = 1024
MB = 1024 * KB

#: On the Unix socket, and as many again on TCP. So clients on TCP cannot lock the administrator out.
CONNECTIONS = 256
#: Streams of server-sent events, on both sockets together.
STREAMS = 64
#: The request line and the headers.
HEAD_BYTES = 16 * KB
#: A posted body, before and after gzip. It is stored in one transaction, which holds up the inbox meanwhile.
BODY_BYTES = 16 * MB
#: Posted bodies that are being received, parsed or stored at one time.
BYTES_IN_FLIGHT = 64 * MB
#: Rejects that a reply to a post spells out.
REJECTS_IN_REPLY = 100

#: Rows in a page of an answer: by default, and at most.
PAGE_ROWS = 100
MOST_PAGE_ROWS = 10_000
#: The body of an answer.
ANSWER_BYTES = 64 * MB
#: In one query string. Each filter is a pass over the snapshot.
PARAMETERS = 32
#: Queries that wait or run, for those that take milliseconds and for those that may take seconds.
QUICK_QUERIES = 128
HEAVY_QUERIES = 16
#: A worker for heavy queries ends after this many seconds without a question.
WORKER_IDLE = 60.0
