use serde_json::json;

use super::*;

fn answer(changes: Value) -> Answer {
    let mut response = json!({
        "LeaseID": "", "LeaseDuration": 0, "Renewable": false, "Data": {}, "Auth": null,
    });
    let fields = response.as_object_mut().unwrap();
    fields.extend(changes.as_object().unwrap().clone());
    serde_json::from_value(json!({ "response": response, "rendered": {} })).unwrap()
}

fn value(field: Value, form: Value) -> Result<Vec<u8>, String> {
    let answer = answer(json!({ "Data": { "data": { "f": field } } }));
    let value = answer.value("name", &serde_json::from_value(form).unwrap());
    value.map_err(|error| format!("{error:#}"))
}

#[test]
fn decodes_base64_as_tools_write_it() {
    let form = json!({ "field": "f", "encoding": "base64", "variable": null });
    for text in ["AP8KAA==", "AP8KAA", "AP8K\r\nAA==\n"] {
        assert_eq!(value(text.into(), form.clone()), Ok(vec![0, 255, 10, 0]));
    }
    let error = value("hunter2!".into(), form);
    assert_eq!(error, Err("the field f is not base64".into()));
}

#[test]
fn reads_a_variable_after_decoding() {
    let form = json!({ "field": "f", "encoding": "base64", "variable": "A" });
    assert_eq!(value("QT1iCg==".into(), form), Ok(b"b".into()));
}

#[test]
fn writes_other_types_as_json_and_takes_null_for_missing() {
    let form = json!({ "field": "f", "encoding": null, "variable": null });
    assert_eq!(value(5432.into(), form.clone()), Ok(b"5432".into()));
    assert_eq!(value("".into(), form.clone()), Ok(Vec::new()));
    assert_eq!(
        value(Value::Null, form),
        Err("the entry has no field f".into())
    );
}

#[test]
fn asks_again_before_an_issued_value_ends() {
    let until = |time| Some(Keep::Until(time));
    let token = |renewable| json!({ "Auth": { "LeaseDuration": 600, "Renewable": renewable } });
    let lease = Keep::Lease {
        id: "a".into(),
        ttl: 9,
    };
    for (response, has_parameters, keep) in [
        (json!({}), false, None),
        (json!({}), true, until(1300)),
        (json!({ "Data": { "expiration": 1900 } }), true, until(1600)),
        (
            json!({ "LeaseID": "a", "LeaseDuration": 9 }),
            false,
            Some(lease),
        ),
        (token(false), true, until(1400)),
        (token(true), true, until(1030)),
    ] {
        assert_eq!(answer(response).keep(1000, has_parameters), keep);
    }
}
