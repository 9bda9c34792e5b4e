"""What one client can make the daemon spend. docs/security.md states each of these."""

#: On the Unix socket, and as many again on TCP, which so cannot lock the administrator out.
CONNECTIONS = 256
#: Streams of server-sent events, on both together.
STREAMS = 64
#: The request line and the headers.
HEAD_BYTES = 16 << 10
#: A posted body, before and after gzip. It is stored in one transaction, which holds up the inbox meanwhile.
BODY_BYTES = 16 << 20
#: Posted bodies that are being received, read or stored at one time.
BYTES_IN_FLIGHT = 64 << 20
#: Rejects that a reply to a post spells out.
REJECTS_IN_REPLY = 100

PAGE_ROWS = 100
MOST_PAGE_ROWS = 10_000
ANSWER_BYTES = 64 << 20
#: Options in one query. Each filter is a pass over the snapshot.
PARAMETERS = 32
#: Queries that wait or run, for those that take milliseconds and for those that may take seconds.
QUICK_QUERIES = 128
HEAVY_QUERIES = 16
#: The process that holds the stored events ends after this many seconds without a question.
ANALYST_IDLE = 60.0
