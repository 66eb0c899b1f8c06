#!/usr/bin/env bash
# Runs a command beside a real two-node Slurm on loopback, and stops that afterwards. It needs root.
set -euo pipefail
PATH=$PATH:/usr/sbin:/sbin

for program in munged slurmctld slurmd sbatch; do
    command -v $program >/dev/null || { echo "$program is missing: apt install slurm-wlm munge" >&2; exit 1; }
done
[ "$(id -u)" = 0 ] || { echo "Slurm's daemons need root. Run this in a container, or with sudo." >&2; exit 1; }

# A network of its own, where the system allows one, so that its ports clash with nothing and nothing can reach them.
if [ -z "${PERFMODELS_OWN_NETWORK:-}" ] && unshare --net true 2>/dev/null; then
    PERFMODELS_OWN_NETWORK=1 exec unshare --net "$0" "$@"
elif [ -n "${PERFMODELS_OWN_NETWORK:-}" ]; then
    ip link set lo up
    ip address add 127.0.0.2/8 dev lo # with only 127.0.0.1, the resolver takes IPv4 for unconfigured
fi

home=$(mktemp -d /tmp/slurm.XXXXXX)
chmod 755 "$home"
daemons=()
stop() {
    status=$?
    [ $status = 0 ] || tail -n 15 "$home"/*.log >&2
    timeout 10 scancel --quiet --user=root 2>/dev/null || true
    kill "${daemons[@]}" 2>/dev/null || true
    wait
    rm -rf "$home"
}
trap stop EXIT

name=$(hostname -s)
export SLURM_CONF=$home/slurm.conf
cat >"$SLURM_CONF" <<END
ClusterName=loopback
SlurmctldHost=$name(127.0.0.1)
SlurmctldPort=26817
SlurmUser=root
AuthInfo=socket=$home/munge.socket
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0,sched_min_interval=0
MailProg=/bin/true
StateSaveLocation=$home/state
SlurmctldPidFile=$home/slurmctld.pid
SlurmdSpoolDir=$home/spool-%n
SlurmdPidFile=$home/slurmd-%n.pid
TmpFS=$home/tmp-%n
NodeName=n1 NodeHostname=$name NodeAddr=127.0.0.1 Port=26818 CPUs=2
NodeName=n2 NodeHostname=$name NodeAddr=127.0.0.1 Port=26819 CPUs=2
PartitionName=all Nodes=n1,n2 Default=YES MaxTime=INFINITE State=UP
END
mkdir "$home"/{state,spool-n1,spool-n2,tmp-n1,tmp-n2}
(umask 077 && head -c 128 /dev/urandom >"$home/munge.key")

start() {
    "${@:2}" >"$home/$1.log" 2>&1 &
    daemons+=($!)
}
await() {
    for _ in $(seq 300); do
        if "$@"; then return; fi
        sleep 0.1
    done
    echo "Slurm did not come up." >&2
    exit 1
}
both_idle() { [ "$(timeout 5 sinfo --noheader --states=idle --format=%D 2>/dev/null)" = 2 ]; }

start munged munged --foreground --force --socket="$home/munge.socket" --key-file="$home/munge.key" \
    --pid-file="$home/munge.pid" --seed-file="$home/munge.seed"
await test -S "$home/munge.socket"
start slurmctld slurmctld -D
start n1 slurmd -D -N n1
start n2 slurmd -D -N n2
await both_idle

# Ranks on the two nodes talk over TCP, as on a real cluster with no faster fabric.
OMPI_MCA_btl=self,tcp OMPI_MCA_btl_tcp_if_include=lo OMPI_MCA_pml=ob1 OMPI_MCA_osc=pt2pt "$@"
