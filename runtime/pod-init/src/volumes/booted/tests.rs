use super::super::fixture::*;
use super::*;

fn settle_app(disk: &Disk) -> Result<()> {
    let (top, app) = (disk.path("data"), disk.path("data/deep/app"));
    maker::make_directory(&top, Ownership::new(0, 0, UNCLAIMED))?;
    let access = Ownership::new(USER, USER, 0o750);
    provide(&app, access, &|_| false)?;
    provide(&app.join("app.sqlite"), access, &|it| it == app)
}

#[test]
fn a_unit_can_write_where_it_is_declared_to_on_each_kind_of_storage() {
    if has_root() {
        for (actor, owner, user) in [
            (Actor::Root, USER, Actor::User),
            (Actor::SquashedRoot, USER, Actor::User),
            (Actor::RootOfOneOwner, ONE_OWNER, Actor::UserOfOneOwner),
        ] {
            let is_done = |disk: &Disk| {
                assert_eq!(disk.access("data/deep/app"), ((owner, owner), 0o750));
                for file in ["data/file", "data/deep/app/app.sqlite"].map(|it| disk.path(it)) {
                    let work = || fs::write(&file, "").and_then(|()| fs::remove_file(&file));
                    user.run(work).unwrap();
                }
            };
            kill_at_every_step(actor, Disk::new, settle_app, |_| {}, is_done);
        }
    }
}
