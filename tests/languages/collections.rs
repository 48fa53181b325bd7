// Collections, formatting, threads and unwinding, from Rust's standard library.
use std::collections::{BTreeMap, HashMap};

fn main() {
    let text = "the quick brown fox jumps over the lazy dog and the quick cat";
    let mut counts: HashMap<&str, usize> = HashMap::new();
    for word in text.split(' ') {
        *counts.entry(word).or_default() += 1;
    }
    println!("{:?}", counts.into_iter().collect::<BTreeMap<_, _>>());

    let workers: Vec<_> = (1..4u64)
        .map(|id| std::thread::spawn(move || (1..=1000 * id).map(|n| n * n % 7).sum::<u64>()))
        .collect();
    let sums: Vec<u64> = workers.into_iter().map(|worker| worker.join().unwrap()).collect();
    println!("{sums:?} {:.3} {}", (sums[0] as f64).sqrt(), u128::MAX / sums[1] as u128);

    std::panic::set_hook(Box::new(|_| {}));
    let outcome = std::panic::catch_unwind(|| sums[sums.len() + std::env::args().count()]);
    println!("{}", outcome.is_err());
}
