//! What the rewrites and the fusion policy make of a graph, given as text. Every graph is also
//! compiled and compared with the reference interpreter.

mod checks;
mod fusion;
mod harness;
mod memory;
mod quantised;
mod rewrites;
mod rounded;
mod scripts;
