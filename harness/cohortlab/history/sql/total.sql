-- A run's figures as a whole. Beside real agents' work, stored answers are left out.
SELECT figures(t) AS total FROM trials AS t WHERE run = $run AND rehearsal = $scripted;
