// Makes rustc write enums, closures, trait objects and unwinding.
use std::collections::HashMap;

#[allow(dead_code)]
#[derive(Debug)]
enum Token {
    Number(u128),
    Word(String),
}

fn main() {
    let mut seen: HashMap<usize, Box<dyn std::fmt::Debug>> = HashMap::new();
    for (index, text) in std::env::args().enumerate() {
        let token = text.parse().map_or_else(|_| Token::Word(text.clone()), Token::Number);
        seen.insert(index, Box::new(token));
    }
    println!("{seen:?} {}", seen.len() as f32 * 0.1);
}
