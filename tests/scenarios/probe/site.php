<?php
// Counts each visit in PostgreSQL and in Redis, both over their sockets and with no password.
header('Content-Type: application/json');
http_response_code(500);

$database = pg_connect('host=/run/postgresql dbname=site');
$redis = stream_socket_client('unix:///run/redis-site/redis.sock');
$sql = fn($statement) => pg_fetch_row(pg_query($database, $statement));
$ask = fn($command) => fwrite($redis, "$command\r\n") ? substr(fgets($redis), 1) : null;

if ($_SERVER['REQUEST_URI'] == '/up') {
    $answer = [$sql('select 1'), $ask('PING')];
} elseif ($_SERVER['REQUEST_URI'] == '/stops') {
    $answer = (int) $sql('select count(*) from stops')[0];
} else {
    $sql('create table if not exists visits (at timestamp default now())');
    $sql('insert into visits default values');
    [$count, $login] = $sql('select count(*), system_user from visits');
    $answer = ['postgres' => (int) $count, 'redis' => (int) $ask('INCR visits'), 'login' => $login];
}

http_response_code(200);
echo json_encode($answer);
