//! Parses locations, keeping the first name and the first position of each.

use super::Parser;
use crate::{Location, Result};

impl Parser<'_> {
    /// `loc(…)`, if that is next.
    pub fn location(&mut self) -> Result<Location> {
        if !self.eat("loc") {
            return Ok(Location::default());
        }
        self.expect("(")?;
        let location = self.location_body()?;
        self.expect(")").map(|()| location)
    }

    fn location_body(&mut self) -> Result<Location> {
        self.nested(|p| {
            let first =
                |all: Vec<Location>| all.into_iter().fold(Location::default(), Location::or);
            if p.peek("#") {
                Ok(Location { alias: Some(p.sigil_name()?.into()), ..Location::default() })
            } else if p.eat("unknown") {
                Ok(Location::default())
            } else if p.eat("callsite") {
                p.expect("(")?;
                let callee = p.location_body()?;
                p.expect("at")?;
                p.location_body()?;
                p.expect(")").map(|()| callee)
            } else if p.eat("fused") {
                if p.peek("<") {
                    p.bracketed()?;
                }
                p.list("[", "]", Self::location_body).map(first)
            } else {
                let name = p.string()?;
                if p.peek(":") {
                    return p.position(&name);
                }
                let inner = p.peek("(").then(|| p.list("(", ")", Self::location_body));
                let inner = first(inner.transpose()?.unwrap_or_default());
                Ok(Location { name: Some(name.into()), ..inner })
            }
        })
    }

    /// `:3:5`, which may go on `to :9` or `to 4:1`.
    fn position(&mut self, file: &str) -> Result<Location> {
        let mut position = file.to_owned();
        while self.eat(":") {
            position += &format!(":{}", self.integer::<u64>()?);
        }
        if self.eat("to") {
            while self.eat(":") || self.peek_number() {
                self.integer::<u64>()?;
            }
        }
        Ok(Location { position: Some(position.into()), ..Location::default() })
    }
}
