//! What all queries share: paging, and the namespaces that the asker may see.

use anyhow::Result;

use super::Ledger;
use super::sql::{Row, Sql, sql};

#[derive(Clone, Copy, Debug)]
pub struct Page {
    pub limit: i64,
    pub offset: i64,
}

impl Page {
    pub const ALL: Self = Self { limit: i64::MAX, offset: 0 };

    pub fn of<T>(self, all: Vec<T>) -> Paged<T> {
        let bound = |number: i64| usize::try_from(number).unwrap_or(usize::MAX);
        Paged {
            total: all.len() as i64,
            items: all.into_iter().skip(bound(self.offset)).take(bound(self.limit)).collect(),
        }
    }
}

pub struct Paged<T> {
    /// Of all pages.
    pub total: i64,
    pub items: Vec<T>,
}

/// The namespaces that may be seen; empty for everything, cluster-scoped objects included.
#[derive(Clone, Copy)]
pub struct Visibility<'a>(pub &'a [String]);

impl Visibility<'_> {
    pub fn includes(self, namespace: &str) -> bool {
        self.0.is_empty() || self.0.iter().any(|visible| visible == namespace)
    }

    /// A `WHERE` clause for a table with `cluster` and `namespace`. The namespace `-` stands for none.
    pub(super) fn clause(self, cluster: &Option<String>, namespace: &Option<String>) -> Sql {
        sql!("WHERE 1 = 1")
            .when((!self.0.is_empty()).then_some(self.0), |visible| sql!("AND namespace").then(Sql::one_of(visible)))
            .when(cluster.as_ref(), |cluster| sql!("AND cluster = ?", cluster))
            .when(namespace.as_deref(), |namespace| {
                sql!("AND namespace = ?", if namespace == "-" { "" } else { namespace })
            })
    }
}

impl Sql {
    /// Requires each word of `search` in the `search` column.
    pub(super) fn searching(self, search: &Option<String>) -> Self {
        words(search).fold(self, |clause, word| clause.then(sql!("AND search")).then(Self::containing(word)))
    }

    pub(super) fn page(self, page: Page) -> Self {
        self.then(sql!("LIMIT ? OFFSET ?", page.limit, page.offset))
    }
}

pub(super) fn words(search: &Option<String>) -> impl Iterator<Item = &str> {
    search.iter().flat_map(|search| search.split_whitespace()).take(16)
}

pub(super) fn searchable<'a>(texts: impl IntoIterator<Item = &'a str>) -> String {
    texts.into_iter().collect::<Vec<_>>().join(" ").to_lowercase()
}

impl Ledger {
    /// One page of `SELECT * source order`.
    pub(super) async fn paged<T>(
        &self,
        source: Sql,
        order: &'static str,
        page: Page,
        convert: impl Fn(&Row) -> Result<T>,
    ) -> Result<Paged<T>> {
        let total = self.database.count(source.clone()).await?;
        Ok(Paged {
            total,
            items: self.database.read(sql!("SELECT *").then(source).then(sql!(order)).page(page), convert).await?,
        })
    }
}
