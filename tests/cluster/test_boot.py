import shutil,time
def test_boot(cluster, chart):
    print(time.time())
    try:
        r = cluster.run(chart.kinds["Pod"]["spec"]["containers"][0], "check", str(cluster.workers[0].operator.http.base_url))
        print(r)
        assert r.returncode == 0
    finally:
        shutil.copy(cluster.log, "/tmp/w/platform/")
