"""What all message formats share: one reader of content blocks, and one way from messages to steps."""
