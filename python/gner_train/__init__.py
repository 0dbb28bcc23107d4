"""Fine-tunes T5 on gner-pipe's shards. `gner-pipe train` starts it; it has no API of its own."""
