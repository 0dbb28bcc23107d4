//! Work on a stream of batches, spread over all cores and kept in order.

use std::collections::VecDeque;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Arc;
use std::thread;

use crossbeam_channel::bounded;
use rayon::{ThreadPool, ThreadPoolBuilder};

use super::error::{Error, Result};

/// With `None`, a thread for each core. The global pool's threads do not exist in a process that a host has forked.
pub fn thread_pool(threads: Option<usize>) -> Result<ThreadPool> {
    let threads = threads.unwrap_or_else(|| thread::available_parallelism().map_or(1, usize::from));
    ThreadPoolBuilder::new().num_threads(threads).build().map_err(|error| Error::engine("threads", error))
}

/// Runs `map` on all cores, and passes its results to `sink` in input order. Reading, mapping and `sink` run
/// concurrently. Only a few items per core are held at once.
pub fn map_in_order<T: Send, U: Send>(
    items: impl Iterator<Item = Result<T>> + Send,
    map: impl Fn(T) -> Result<U> + Sync,
    sink: impl FnMut(U) -> Result<()>,
) -> Result<()> {
    map_in_order_on(&thread_pool(Some(rayon::current_num_threads()))?, items, map, sink)
}

pub fn map_in_order_on<T: Send, U: Send>(
    pool: &ThreadPool,
    items: impl Iterator<Item = Result<T>> + Send,
    map: impl Fn(T) -> Result<U> + Sync,
    mut sink: impl FnMut(U) -> Result<()>,
) -> Result<()> {
    let (announce, promised) = bounded(2 * pool.current_num_threads());
    let map = &map;
    thread::scope(|scope| {
        scope.spawn(move || {
            pool.in_place_scope(|tasks| {
                for item in items {
                    let (reply, result) = bounded(1);
                    if announce.send(result).is_err() {
                        break;
                    }
                    tasks.spawn(move |_| drop(reply.send(item.and_then(map))));
                }
            });
        });
        // A result is missing only if its task panicked, and the scope propagates that panic.
        promised.into_iter().map_while(|result| result.recv().ok()).try_for_each(|result| sink(result?))
    })
}

/// `items.map(map)`, with the next few items for each thread of `pool` mapped while the caller uses the last.
pub fn mapped_ahead<T: Send + 'static, U: Send + 'static>(
    pool: Arc<ThreadPool>,
    items: impl Iterator<Item = T>,
    map: impl Fn(T) -> U + Send + Sync + 'static,
) -> impl Iterator<Item = U> {
    let (mut items, map) = (items.fuse(), Arc::new(map));
    let mut promised = VecDeque::new();
    std::iter::from_fn(move || {
        // With one thread, handing the items over would only cost time.
        if pool.current_num_threads() == 1 {
            return items.next().map(&*map);
        }
        for item in items.by_ref().take(4 * pool.current_num_threads() - promised.len()) {
            let ((reply, result), map) = (bounded(1), map.clone());
            pool.spawn_fifo(move || drop(reply.send(panic::catch_unwind(AssertUnwindSafe(|| map(item))))));
            promised.push_back(result);
        }
        let outcome = promised.pop_front()?.recv().expect("a task always replies");
        Some(outcome.unwrap_or_else(|panic| panic::resume_unwind(panic)))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn items_are_mapped_at_the_same_time_and_keep_their_order() {
        let both = std::sync::Barrier::new(2);
        let map = move |number: u32| (both.wait(), number).1;
        assert!(mapped_ahead(thread_pool(Some(2)).unwrap().into(), 0..100, map).eq(0..100));
    }

    #[test]
    fn results_keep_their_order_and_the_first_error_stops_an_endless_stream() {
        let mut seen = Vec::new();
        let map = |number: u32| if number < 500 { Ok(number * 2) } else { Err(Error::engine("test", number)) };
        let outcome = map_in_order((0..).map(Ok), map, |doubled| {
            seen.push(doubled);
            Ok(())
        });
        assert_eq!(outcome.unwrap_err().to_string(), "test: 500");
        assert!(seen.into_iter().eq((0..1000).step_by(2)));
    }
}
