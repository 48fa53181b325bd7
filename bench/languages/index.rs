// Threads build and search an inverted index, through the standard library's collections.
use std::collections::{BTreeMap, BinaryHeap, HashMap};
use std::fmt::Write;

struct Random(u64);

impl Random {
    fn below(&mut self, limit: u64) -> u64 {
        self.0 = self.0.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (self.0 >> 33) % limit
    }
}

fn document(random: &mut Random) -> String {
    let mut text = String::new();
    for _ in 0..40 {
        let range = 1 + random.below(5000);
        write!(text, "Word{:x} {} ", random.below(range), random.below(100)).unwrap();
    }
    text
}

fn search(seed: u64) -> (usize, u64) {
    let mut random = Random(seed);
    let mut index: HashMap<String, Vec<u32>> = HashMap::new();
    let mut numbers: BTreeMap<u32, u64> = BTreeMap::new();
    for id in 0..12_000u32 {
        for word in document(&mut random).split_whitespace() {
            match word.parse::<u32>() {
                Ok(number) => *numbers.entry(number * (id % 50)).or_default() += 1,
                Err(_) => index.entry(word.to_lowercase()).or_default().push(id),
            }
        }
    }
    let mut words: Vec<_> = index.iter().collect();
    words.sort_unstable();
    let mut best = BinaryHeap::new();
    for pair in words.windows(2) {
        let shared = pair[0].1.iter().filter(|id| pair[1].1.binary_search(id).is_ok());
        best.push(shared.count());
    }
    let top = best.into_sorted_vec().iter().rev().take(10).sum();
    (top, numbers.range(1000..).map(|(key, count)| *key as u64 * count).sum())
}

fn main() {
    let workers: Vec<_> = (1..3).map(|seed| std::thread::spawn(move || search(seed))).collect();
    for worker in workers {
        println!("{:?}", worker.join().unwrap());
    }
}
