"""Where a result came from, whether it still holds, and how it differs from another."""
