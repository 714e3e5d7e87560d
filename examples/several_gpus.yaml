# accelerate launch --config_file examples/several_gpus.yaml -m mm_bert train mosei --output runs/mosei
compute_environment: LOCAL_MACHINE
distributed_type: MULTI_GPU
gpu_ids: all
num_processes: 2 # one for each GPU, over all machines
num_machines: 1 # with more, also set machine_rank, main_process_ip and main_process_port
mixed_precision: "no" # mm-bert's own --mixed-precision decides
use_cpu: false
