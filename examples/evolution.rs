//! Three versions of one table: a change that is applied, and one that is refused.

use charybdis_core::BoxError;
use charybdis_core::prelude::*;

#[derive(Table, Debug, PartialEq)]
#[cql(table = "users", partition_key(id))]
struct First {
    id: i32,
    name: String,
}

/// Old rows have no value for a new field, so it is an `Option` or has a default.
#[derive(Table, Debug, PartialEq)]
#[cql(table = "users", partition_key(id))]
struct Second {
    id: i32,
    name: String,
    nickname: Option<String>,
    #[cql(default = 100)]
    credit: i64,
}

#[derive(Table)]
#[cql(table = "users", partition_key(id))]
struct Third {
    id: i32,
    name: Vec<String>,
    age: i32,
}

#[tokio::main]
async fn main() -> Result<(), BoxError> {
    let db = charybdis_testkit::database().await?;
    let old: TableManager<First> = db.table().await?;
    old.insert(&First { id: 1, name: "Ada".into() }).await?;

    let schema = Schema::new().table::<Second>();
    println!("What the second version will do:\n{}\n", db.plan(&schema).await?);
    db.migrate(&schema).await?;
    assert!(db.plan(&schema).await?.is_empty());

    // During a deploy both versions run, and each reads the other's rows.
    let new: TableManager<Second> = db.open().await?;
    new.insert(&Second { id: 2, name: "Bob".into(), nickname: Some("B".into()), credit: 5 }).await?;
    assert_eq!(new.get(1).await?, Some(Second { id: 1, name: "Ada".into(), nickname: None, credit: 100 }));
    assert_eq!(old.get(2).await?, Some(First { id: 2, name: "Bob".into() }));

    println!("What the first version sees when it restarts:\n{}\n", db.plan(&Schema::new().table::<First>()).await?);

    let refusal = db.table::<Third>().await.err().ok_or("a changed type should stop startup")?;
    println!("Why the third version does not start:\n{refusal}");
    assert_eq!(refusal.plan().map(|plan| plan.blockers().len()), Some(2));
    Ok(())
}

#[test]
fn runs() {
    main().unwrap();
}
