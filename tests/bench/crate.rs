// Work for rustc and LLVM: the standard collections, instantiated for many types.
use std::collections::{BTreeMap, BinaryHeap, HashMap, VecDeque};
use std::fmt::Debug;
use std::hash::Hash;

fn exercise<T: Clone + Debug + Hash + Ord>(mut items: Vec<T>) -> String {
    items.sort();
    let tree: BTreeMap<_, _> = items.iter().cloned().zip(0..).collect();
    let table: HashMap<_, _> = items.iter().cloned().zip(0..).collect();
    let queue: VecDeque<_> = items.into_iter().collect::<BinaryHeap<_>>().into_sorted_vec().into();
    format!("{:?} {:?} {:?}", tree, table, queue)
}

macro_rules! instantiate {
    ($($name:ident: $item:ty),*) => {$(
        pub fn $name(items: Vec<$item>) -> String { exercise(items) }
    )*};
}

instantiate!(a: u8, b: u64, c: String, d: (u32, String), e: Vec<u16>, f: Option<Box<str>>, g: [i32; 3]);
