//! The `.eyr` file: a header, a description, and the constants. `docs/format.md` has the layout.

mod constants;
mod description;
mod header;
mod map;
mod read;
mod replace;
mod wire;
mod write;

pub use self::constants::ConstantPool;
pub use self::header::MAGIC;
pub use self::map::map;
pub(crate) use self::read::{Contents, read};
pub use self::replace::write_atomically;
pub use self::write::{Code, Image, Program};
