#!/usr/bin/env bash
# One run of `names`: trains OUT_FOLDER/RUN-model from BASE on OUT_FOLDER/RUN-tables.
# Usage: names-run.sh OUT_FOLDER RUN BASE [more flags for train]
set -euo pipefail
out=$1 run=$2 base=$3
shift 3

for table in "$out/$run-tables"/*.parquet; do
    language=$(basename "$table" .parquet)
    samples=$out/$run-samples/$language.parquet
    # English has its other letter cases already. Scripts that have none must learn more from a name's context.
    case $run/$language in
        */de | */es | */fr | */it | */nl | */pl | */pt) kinds=case ;;
        second/ar | second/ja | second/ko | second/th | second/zh) kinds=swap ;;
        *) kinds=none ;;
    esac
    gner-pipe augment "$table" -o "$samples" --kinds "$kinds"
    gner-pipe tokenize "$samples" -o "$out/$run-shards/$language" --tokenizer "$base" --max-source-pieces 128
done
gner-pipe train "$out/$run-shards"/* -o "$out/$run-model" --base "$base" --epochs 1 --batch-size 64 --precision auto "$@"
