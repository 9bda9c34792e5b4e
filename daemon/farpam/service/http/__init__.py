"""The HTTP interface and the dashboard.

    Unix socket ─┐                               ┌─ quick questions ▶ threads (`lanes`), snapshots (`shelf`)
                 ├─ `listener` `guard` `routes` ─┼─ heavy questions ▶ a short-lived process (`analyst`)
    TCP, token ──┘                               └─ posted rows ────▶ the daemon's one writer

Around the guard, `accounting` counts the answers, and tells `refusals` of posts that failed.
One thread (`server`) runs the event loop, and nothing slow runs on it. `options`, `access`, `client` and
`shelf` are light, so that commands can import them.
"""
