#!/usr/bin/env bash
# The starter's third or fourth run: trains OUT_FOLDER/RUN-model on OUT_FOLDER/RUN-tables.
# Usage: later-run.sh OUT_FOLDER RUN [more flags for train]
set -euo pipefail
out=$1 run=$2
shift 2

for table in "$out/$run-tables"/*.parquet; do
    gner-pipe tokenize "$table" -o "$out/$run-shards/$(basename "$table" .parquet)" \
        --positions-only --max-source-pieces 128
done
gner-pipe train "$out/$run-shards"/* -o "$out/$run-model" --taxonomy "$out/third-taxonomy.toml" \
    --default-labels PER,LOC,ORG --flat-by-default --few-labels 0.3 \
    --epochs 1 --scaled-rates --batch-size 64 --precision auto --min-score 0.35 "$@"
