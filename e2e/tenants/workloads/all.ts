import { alerts } from './alerts';
import { requests } from './requests';
import { runs } from './runs';
import { schedules } from './schedules';
import { storage } from './storage';
import { tasks } from './tasks';

export const WORKLOADS = [...runs, ...schedules, ...alerts, ...requests, ...tasks, ...storage];
