"""Mining: a process for each job, which follows the store and publishes snapshots."""
