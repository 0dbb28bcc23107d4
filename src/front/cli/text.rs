//! The flags of every command that reads text files.

use clap::Args;

use crate::front::values;
use crate::io::syntax::options::{Charset, TextOptions};

#[derive(Args)]
pub struct TextFlags {
    /// The encoding of text files, such as windows-1251 [default: detected]
    #[arg(long, value_name = "NAME", value_parser = values::encoding)]
    encoding: Option<Charset>,
    /// The character between fields, or `tab` [default: detected]
    #[arg(long, value_name = "CHAR", value_parser = values::delimiter)]
    delimiter: Option<u8>,
}

impl TextFlags {
    pub fn options(self) -> TextOptions {
        TextOptions { encoding: self.encoding, delimiter: self.delimiter }
    }
}
