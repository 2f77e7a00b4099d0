/* srun's status is the highest of its tasks'. That would be the 143 of the ranks that Slurm ends
 * after a failure, and not the failure's own. So each rank has a parent that answers for it. */
#pragma once

/* Forks, and returns only in the child. The parent exits with the child's status, or with 1, which
 * hides no other, if the child fails after Slurm has asked it to end. */
void srun_task_start(void);
