//! One way to write statements for SQLite and PostgreSQL alike. Only `BIGINT` and `TEXT` are used,
//! never null, and users' text reaches a statement only as a parameter.

use std::path::Path;

use anyhow::{Context, Result};
use percent_encoding::{NON_ALPHANUMERIC, percent_encode};
use serde::Serialize;
use sqlx::any::{AnyPoolOptions, AnyRow};
use sqlx::migrate::{MigrateError, Migration, MigrationType, Migrator};
use sqlx::{Any, AnyPool, AssertSqlSafe, Executor, SqlSafeStr, Transaction};

pub type Tx = Transaction<'static, Any>;

#[derive(Clone)]
pub struct Database {
    pub reader: AnyPool,
    writer: AnyPool,
    pub is_sqlite: bool,
}

impl Database {
    /// With a write-ahead log and `synchronous = NORMAL`, a commit survives the death of the
    /// process at no wait for the disk; a power cut can lose the last moments, but corrupts nothing.
    pub async fn sqlite(path: &Path, migrations: &[&str]) -> Result<Self> {
        sqlx::any::install_default_drivers();
        let url = format!("sqlite:{}?mode=rwc", percent_encode(path.as_os_str().as_encoded_bytes(), NON_ALPHANUMERIC));
        let pool = |connections| {
            let settings = "PRAGMA busy_timeout = 10000; PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL";
            let options = AnyPoolOptions::new().max_connections(connections).test_before_acquire(false);
            options
                .after_connect(move |connection, _| {
                    Box::pin(async move { connection.execute(settings).await.map(drop) })
                })
                .connect_lazy(&url)
        };
        let database = Self { reader: pool(4)?, writer: pool(1)?, is_sqlite: true };
        database.migrate(migrations).await.with_context(|| format!("cannot open {}", path.display()))?;
        Ok(database)
    }

    async fn migrate(&self, scripts: &[&str]) -> Result<()> {
        let serial = if self.is_sqlite { "INTEGER PRIMARY KEY AUTOINCREMENT" } else { "BIGSERIAL PRIMARY KEY" };
        let migration = |(version, script): (i64, &&str)| {
            let script = AssertSqlSafe(script.replace("SERIAL_KEY", serial)).into_sql_str();
            Migration::new(version, "schema".into(), MigrationType::Simple, script, false)
        };
        match Migrator::with_migrations((1..).zip(scripts).map(migration).collect()).run(&self.writer).await {
            Err(MigrateError::VersionMissing(version)) => {
                anyhow::bail!("it has format {version}, from a newer Parapet; upgrade this one")
            }
            result => Ok(result?),
        }
    }

    pub async fn begin(&self) -> Result<Tx> {
        // SQLite cannot wait for a write lock in the middle of a transaction.
        Ok(self.writer.begin_with(if self.is_sqlite { "BEGIN IMMEDIATE" } else { "BEGIN" }).await?)
    }

    /// Runs one statement that writes.
    pub async fn write(&self, statement: Sql) -> Result<u64> {
        statement.execute(&self.writer).await
    }
}

#[derive(Clone)]
pub enum Param {
    Int(i64),
    Text(String),
}

impl From<i64> for Param {
    fn from(number: i64) -> Self {
        Self::Int(number)
    }
}

impl From<&str> for Param {
    /// PostgreSQL refuses NUL in text, and one bad record must not block those behind it.
    fn from(text: &str) -> Self {
        Self::Text(text.replace('\0', "\u{fffd}"))
    }
}

impl From<&String> for Param {
    fn from(text: &String) -> Self {
        text.as_str().into()
    }
}

impl From<jiff::Timestamp> for Param {
    fn from(time: jiff::Timestamp) -> Self {
        Self::Int(time.as_millisecond())
    }
}

/// A value as JSON, or the bare name of an enum's variant.
pub fn encoded(value: &impl Serialize) -> String {
    match serde_json::to_value(value).unwrap_or_default() {
        serde_json::Value::String(name) => name,
        other => other.to_string(),
    }
}

pub fn time(milliseconds: i64) -> jiff::Timestamp {
    jiff::Timestamp::from_millisecond(milliseconds).unwrap_or_default()
}

/// A statement under construction, with `?` for each parameter.
#[derive(Clone, Default)]
pub struct Sql {
    text: String,
    params: Vec<Param>,
}

/// `sql!("… ? …", a, b)` starts a statement with parameters.
macro_rules! sql {
    ($text:expr $(, $param:expr)* $(,)?) => {
        $crate::ledger::sql::Sql::new($text, vec![$($crate::ledger::sql::Param::from($param)),*])
    };
}
pub(super) use sql;

impl Sql {
    pub fn new(text: &'static str, params: Vec<Param>) -> Self {
        Self { text: text.into(), params }
    }

    pub fn then(mut self, more: Self) -> Self {
        self.text.push(' ');
        self.text += &more.text;
        self.params.extend(more.params);
        self
    }

    /// Appends `more` for a value that is given.
    pub fn when<T>(self, value: Option<T>, more: impl FnOnce(T) -> Self) -> Self {
        match value {
            Some(value) => self.then(more(value)),
            None => self,
        }
    }

    /// `(?, ?), (?, ?)`
    pub fn rows(rows: impl IntoIterator<Item = Vec<Param>>) -> Self {
        let mut all = Self::default();
        for row in rows {
            all.text += if all.text.is_empty() { "(" } else { ", (" };
            all.text += &vec!["?"; row.len()].join(", ");
            all.text.push(')');
            all.params.extend(row);
        }
        all
    }

    fn query(self) -> sqlx::query::Query<'static, Any, sqlx::any::AnyArguments> {
        let mut pieces = self.text.split('?');
        let first = pieces.next().unwrap_or_default().to_owned();
        let numbered = pieces.zip(1..).fold(first, |text, (piece, number)| text + &format!("${number}") + piece);
        self.params.into_iter().fold(sqlx::query(AssertSqlSafe(numbered)), |query, param| match param {
            Param::Int(number) => query.bind(number),
            Param::Text(text) => query.bind(text),
        })
    }

    pub async fn execute<'c>(self, on: impl Executor<'c, Database = Any>) -> Result<u64> {
        Ok(self.query().execute(on).await?.rows_affected())
    }

    pub async fn fetch<'c>(self, on: impl Executor<'c, Database = Any>) -> Result<Vec<AnyRow>> {
        Ok(self.query().fetch_all(on).await?)
    }

    /// The first column of the first row, if there is one.
    pub async fn number<'c>(self, on: impl Executor<'c, Database = Any>) -> Result<Option<i64>> {
        Ok(self.fetch(on).await?.first().map(|row| sqlx::Row::try_get(row, 0)).transpose()?)
    }
}
