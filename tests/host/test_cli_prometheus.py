# SPDX-License-Identifier: GPL-2.0
"""A guest's metrics through a real node_exporter and Prometheus, on loopback only."""
import http.client
import json
import shutil
import socket
import subprocess
import tempfile
import time
import unittest
import urllib.parse
from pathlib import Path

from harness import slow
from system import TOP, run

LOOPBACK = '127.0.0.1'
ALERTS = TOP / 'cli/alerts.yml'


def free_port():
    with socket.socket() as probe:
        probe.bind((LOOPBACK, 0))
        return probe.getsockname()[1]


@slow
class Prometheus(unittest.TestCase):
    def setUp(self):
        self.programs = Path(run(TOP / 'scripts/prometheus.sh').stdout.strip(), 'usr/bin')
        self.folder = Path(tempfile.mkdtemp())
        self.addCleanup(shutil.rmtree, self.folder)

    def serve(self, program, *words):
        port = free_port()
        server = subprocess.Popen(
            [self.programs / program, f'--web.listen-address={LOOPBACK}:{port}', *words],
            stderr=subprocess.DEVNULL, env={})
        self.addCleanup(server.wait)
        self.addCleanup(server.terminate)
        return port

    def query(self, port, expression):
        """Its one value, as soon as there is one."""
        for _ in range(600):
            connection = http.client.HTTPConnection(LOOPBACK, port, timeout=60)
            try:
                connection.request('GET', '/api/v1/query?query=' + urllib.parse.quote(expression))
                return float(json.load(connection.getresponse())['data']['result'][0]['value'][1])
            except (ConnectionError, ValueError, IndexError):
                time.sleep(0.2)
            finally:
                connection.close()
        self.fail(f'Prometheus has no value for {expression}')

    def test_a_stall_reaches_prometheus(self):
        run(TOP / 'scripts/build.sh', '6.12')
        done = run(TOP / 'scripts/guest.sh', '-i', '-c', '1', '-t', '1200', '-o', self.folder,
                   '6.12', 'python3', '-B', 'tests/guest/harness.py',
                   'test_cli_watch.Tables.test_metrics_agree_with_the_tracker')
        self.assertIn('\nok ', done.stdout)
        run(self.programs / 'promtool', 'check', 'metrics',
            input=(self.folder / 'latency-tracker.prom').read_text())

        exporter = self.serve('prometheus-node-exporter', '--collector.disable-defaults',
                              '--collector.textfile',
                              f'--collector.textfile.directory={self.folder}')
        (self.folder / 'config').write_text(json.dumps({
            'global': {'scrape_interval': '1s'}, 'rule_files': [str(ALERTS)],
            'scrape_configs': [{'job_name': 'node', 'static_configs': [
                {'targets': [f'{LOOPBACK}:{exporter}']}]}]}))
        port = self.serve('prometheus', f'--config.file={self.folder}/config',
                          f'--storage.tsdb.path={self.folder}/data')
        self.assertEqual(self.query(port, 'node_textfile_scrape_error'), 0)
        longest = self.query(port, 'histogram_quantile(1, latency_tracker_wait_seconds_bucket'
                                   '{tracker="wakeup",kind="woken"})')
        self.assertEqual(longest, 0.067108864)
        self.assertAlmostEqual(self.query(port, 'latency_tracker_cgroup_stall_seconds_total'), 0.05,
                               delta=0.002)
        self.assertEqual(self.query(port, 'count(node_textfile_mtime_seconds'
                                          '{file=~".*latency-tracker.prom"})'), 1)

    def test_the_alerts_fire_on_a_sick_host_and_only_there(self):
        series = []
        for host, step in ('sick', 60), ('well', 0):
            for name, labels, values in (
                    ('wait_seconds_bucket', 'le="0.016"', '0+100x60'),
                    ('wait_seconds_bucket', 'le="0.067"', f'0+{100 + step}x60'),
                    ('wait_seconds_bucket', 'le="+Inf"', f'0+{100 + step}x60'),
                    ('cgroup_stall_seconds_total', 'cgroup="/a"', f'0+{step}x60'),
                    ('timeouts_total', '', f'0+{step}x60'),
                    ('lost_total', 'reason="dropped_full"', f'0+{step}x60'),
                    ('tracking', '', f'{int(not step)}+0x60')):
                series.append({'series': f'latency_tracker_{name}{{instance="{host}",'
                                         f'tracker="wakeup",{labels}}}', 'values': values})
        firing = {'expr': 'count by (instance) (ALERTS{alertstate="firing"})', 'eval_time': '50m',
                  'exp_samples': [{'labels': '{instance="sick"}',
                                   'value': ALERTS.read_text().count('- alert:')}]}
        (self.folder / 'tests').write_text(json.dumps({'rule_files': [str(ALERTS)], 'tests': [
            {'interval': '1m', 'input_series': series, 'promql_expr_test': [firing]}]}))
        run(self.programs / 'promtool', 'test', 'rules', self.folder / 'tests')
