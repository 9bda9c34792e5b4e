"""What alerts keep in the store, and the outbox of those that were raised."""
