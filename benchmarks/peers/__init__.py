"""The public tools that we are measured against. The product depends on none of this."""
