# The other tests run beside a console of root, which makes /etc writable. Here no container has root.
{
  name = "no-root";
  nodes.machine = {
    systemd.services.test-console.serviceConfig.DynamicUser = true;
    services = {
      etcd.enable = true;
      memcached.enable = true;
      prometheus.pushgateway.enable = true;
      radicale = {
        enable = true;
        settings.auth.type = "none";
      };
    };
  };
  testScript = ''
    machine.fail("test $(id -u) = 0")
    machine.fail("touch /etc/new")
    machine.wait_until_succeeds("etcdctl put key value && etcdctl get key | grep value")
    machine.wait_until_succeeds("printf 'version\\r\\nquit\\r\\n' | nc 127.0.0.1 11211 | grep VERSION")
    machine.wait_until_succeeds("echo 'runs 3' | curl -f --data-binary @- localhost:9091/metrics/job/a")
    machine.succeed("curl -f localhost:9091/metrics | grep '^runs.* 3'")
    machine.wait_until_succeeds("curl -f -u ann:x -X MKCALENDAR localhost:5232/ann/work/")
  '';
}
